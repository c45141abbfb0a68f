<annotation>
<filename>BloodImage_00250.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>63</xmin><ymin>72</ymin><xmax>162</xmax><ymax>172</ymax></bndbox></object>
</annotation>
