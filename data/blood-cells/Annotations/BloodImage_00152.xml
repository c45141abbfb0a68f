<annotation>
<filename>BloodImage_00152.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>65</xmin><ymin>16</ymin><xmax>140</xmax><ymax>86</ymax></bndbox></object>
</annotation>
