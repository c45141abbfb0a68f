<annotation>
<filename>BloodImage_00330.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>140</xmin><ymin>183</ymin><xmax>250</xmax><ymax>240</ymax></bndbox></object>
</annotation>
