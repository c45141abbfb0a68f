<annotation>
<filename>BloodImage_00268.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>63</xmin><ymin>1</ymin><xmax>164</xmax><ymax>86</ymax></bndbox></object>
</annotation>
